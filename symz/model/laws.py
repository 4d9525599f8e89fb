class Law: ...


def recognised(expr, over, condition):
    return None

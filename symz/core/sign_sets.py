"""Sets of signs as bit masks, and their arithmetic."""

NEG, ZERO, POS = 1, 2, 4
NONPOS, NONZERO, NONNEG, ANY = NEG | ZERO, NEG | POS, ZERO | POS, NEG | ZERO | POS
EACH = (NEG, ZERO, POS)


def members(mask: int) -> list[int]:
    return [sign for sign in EACH if sign & mask]


def flipped(mask: int) -> int:
    return (mask & ZERO) | (POS if mask & NEG else 0) | (NEG if mask & POS else 0)


def times(a: int, b: int) -> int:
    return (b if a & POS else 0) | (flipped(b) if a & NEG else 0) | (ZERO if a & ZERO else 0)


def plus(a: int, b: int) -> int:
    if (a & POS and b & NEG) or (a & NEG and b & POS):
        return ANY
    return ((a | b) & NONZERO) | (a & b & ZERO)

from symz.tables.network import Network


def checked(network: Network) -> Network:
    return network

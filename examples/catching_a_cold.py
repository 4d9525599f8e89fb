"""A cold spreads both ways, so the model has edges and no arrows: roommate - you - coworker."""

from sympy import symbols

import symz

roommate, you, coworker = people = symbols("roommate you coworker")


def outbreak(contacts):
    return symz.Model([symz.Table(pair, [[2, 1], [1, 10]]) for pair in contacts], over={people: {0, 1}})


cold = outbreak([(roommate, you), (you, coworker)])
print(cold.partition(), cold.probability({you: 1}), sep="\n")
print("The other two are independent:", cold.independent(roommate, coworker))
print("They are, given you:", cold.independent(roommate, coworker, given=you))

# The graph is a tree, so messages give every marginal exactly.
print(cold.marginals(method="bethe"))

# The mode and a ratio need no Z. Comparing two structures on data does.
print(cold.mode(), cold.ratio(dict.fromkeys(people, 1), dict.fromkeys(people, 0)), sep="\n")
week = [dict(zip(people, day, strict=True)) for day in [(1, 1, 1), (1, 1, 0), (0, 0, 0), (0, 1, 1)]]
rival = outbreak([(roommate, coworker), (you, coworker)])
print("Log-likelihoods:", cold.log_likelihood(week).shown, "against", rival.log_likelihood(week).shown)

"""The traffic ahead in each sector, from many sampled futures.

1. `known`: the tracks and plans that were known at the time of issue, as `routes`.
2. `matching` pairs them, and measures how each flight deviated from its plan.
3. `planned`, `unplanned` and `unseen` make `draws`: a flight's possible route in one of `futures`.
   `own_motion` makes up for coarse plans, and `shortfall` for a short recording.
4. `forecast` puts the draws into sectors, by `counting` and `levels`.
5. `summary` and `opening` make tables of that.

Times are in minutes from the last whole minute at or before the time of issue.
"""

"""What refiners share: context statistics, pairwise problems, their solvers and tuning."""

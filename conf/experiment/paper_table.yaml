# @package _global_
# regionwise study +experiment=paper_table dataset.root=DIR: the 24 figures of Table IV for MSRC.
defaults:
  - override /dataset: msrc

refiners: [ga, bip, ebm]
repeats: 3

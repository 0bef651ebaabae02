"""The paper's Table IV for D6 and D5: region accuracy by data set, features and classifier."""

COLUMNS = ("visual", "ga", "bip", "ebm")
TABLE_IV = {
    ("msrc", "mpeg7", "svm"): (41.99, 47.88, 41.31, 43.24),
    ("msrc", "mpeg7", "rf"): (39.86, 45.37, 37.64, 43.44),
    ("msrc", "mpeg7", "logitboost"): (35.91, 41.41, 34.07, 38.13),
    ("msrc", "sift", "svm"): (42.57, 47.78, 45.46, 44.31),
    ("msrc", "sift", "rf"): (43.05, 48.46, 46.72, 47.01),
    ("msrc", "sift", "logitboost"): (36.58, 42.18, 33.98, 38.51),
    ("voc2010", "mpeg7", "svm"): (18.60, 27.82, 18.77, 21.07),
    ("voc2010", "mpeg7", "rf"): (17.81, 22.08, 18.26, 18.85),
    ("voc2010", "mpeg7", "logitboost"): (9.72, 13.71, 6.32, 11.60),
    ("voc2010", "sift", "svm"): (28.49, 34.14, 34.00, 30.57),
    ("voc2010", "sift", "rf"): (29.33, 35.49, 31.24, 29.58),
    ("voc2010", "sift", "logitboost"): (14.75, 20.82, 12.39, 16.35),
}

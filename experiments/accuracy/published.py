"""Figures quoted from the papers, in percent. Triples are Cora, CiteSeer and PubMed."""

# GCN and MLP: Kipf & Welling 2017. GAT: Veličković et al. 2018. All else: Thekumparampil et al. 2018.
PUBLIC = {
    "mlp": (55.1, 46.5, 71.4),
    "gcn": (81.5, 70.3, 79.0),
    "gln": (81.2, 70.9, 78.9),
    "gat": (83.0, 72.5, 79.0),
    "agnn": (83.1, 71.7, 79.9),
}

# SGC and APPNP: Fey & Lenssen 2019. GCNII: Chen et al. 2020. GRAND: Feng et al. 2020.
STRONGER = {
    "sgc": (81.7, 71.3, 78.9),
    "appnp": (83.3, 71.8, 80.1),
    "gcnii": (85.5, 73.4, 80.3),
    "grand": (85.4, 75.4, 82.7),
}

# Means with their standard errors.
RANDOM = {
    "gcn": ((79.2, 0.46), (66.9, 0.50), (77.5, 0.61)),
    "gln": ((80.0, 0.43), (68.4, 0.45), (77.7, 0.63)),
    "agnn": ((81.0, 0.34), (69.8, 0.35), (78.0, 0.46)),
}
KFOLD = {
    3: {"gcn": (87.23, 0.21), "gln": (87.98, 0.08), "agnn": (89.07, 0.08)},
    10: {"gcn": (87.78, 0.04), "gln": (88.24, 0.07), "agnn": (89.60, 0.09)},
}

BY_DEPTH = (
    (80.52, 83.07, 82.62, 82.24, 82.07),
    (69.08, 70.83, 71.06, 71.70, 71.37),
    (78.31, 79.66, 79.56, 80.10, 80.13),
)
SAME_CLASS_TOP = (64, 69, 69)
SAME_CLASS_BOTTOM = (9, 34, 13)

# Shchur et al. 2018, GCN under their protocol, as later papers quote them.
SHCHUR = {"amazon-photo": 91.2, "amazon-computers": 82.6, "coauthor-cs": 91.1, "coauthor-physics": 92.8}

# Luo, Shi & Wu 2024: the mean and standard deviation of GCN, SAGE and GAT. Minesweeper's are ROC AUC.
LUO_CONVOLUTIONS = ("gcn", "sage", "gat")
LUO = {
    "amazon-computers": ((93.99, 0.12), (93.25, 0.14), (94.09, 0.37)),
    "amazon-photo": ((96.10, 0.46), (96.78, 0.23), (96.60, 0.33)),
    "coauthor-cs": ((96.17, 0.06), (96.38, 0.11), (96.21, 0.14)),
    "coauthor-physics": ((97.46, 0.10), (97.19, 0.18), (97.25, 0.06)),
    "minesweeper": ((97.86, 0.24), (97.77, 0.62), (97.73, 0.73)),
    "squirrel-filtered": ((45.01, 1.63), (40.78, 1.47), (41.73, 2.07)),
    "chameleon-filtered": ((46.29, 3.40), (44.81, 4.74), (44.13, 4.17)),
}

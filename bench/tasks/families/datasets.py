"""One name for each dataset, whichever benchmark uses it, so that tasks on one dataset count once."""

# LCBench names an instance by its OpenML task. The other scenarios use the id of the OpenML dataset.
# fmt: off
LCBENCH_DATASETS = {
    3945: 1111, 7593: 1596, 34539: 4135, 126025: 1590, 126026: 1486, 126029: 1461, 146212: 40685, 167104: 40981,
    167149: 3, 167152: 12, 167161: 31, 167168: 54, 167181: 1067, 167184: 1464, 167185: 1468, 167190: 1489,
    167200: 23512, 167201: 40668, 168329: 41169, 168330: 41168, 168331: 41166, 168335: 41150, 168868: 41138,
    168908: 41142, 168910: 41164, 189354: 1169, 189862: 41143, 189865: 41146, 189866: 41147, 189873: 41167,
    189905: 40975, 189906: 40984, 189908: 40996, 189909: 41027,
}
HPOBENCH_DATASETS = {
    "australian": 40981, "blood_transfusion": 1464, "car": 40975, "credit_g": 31, "kc1": 1067, "phoneme": 1489,
    "segment": 40984, "vehicle": 54,
}
# fmt: on

# The OpenML datasets whose rows are also in a bundled dataset or in a benchmark of images.
_ALSO_KNOWN_AS = {28: "digits-rare", 1510: "breast-cancer", 40927: "cifar10"}


def openml_dataset(number: int) -> str:
    return _ALSO_KNOWN_AS.get(number, f"openml-{number}")

"""The colours of every figure and page. They stay distinct under colour blindness."""

INK, MUTED, RULE = "#1d2530", "#5b6675", "#dfe3e8"
GOOD, BAD = "#117733", "#a3123a"

# Okabe and Ito's palette.
ANIMALS = {
    "goats": "#e69f00",
    "lambs": "#56b4e9",
    "wolves": "#222222",
    "worms": "#d55e00",
    "doves": "#009e73",
    "chameleons": "#cc79a7",
    "phantoms": "#0072b2",
}
ORDINARY = "#a5adb8"

# Paul Tol's, so that neither a class nor a group is taken for an animal.
GENUINE, IMPOSTOR = "#332288", "#997700"
SERIES = ("#332288", "#cc6677", "#44aa99", "#ddcc77", "#117733", "#88ccee", "#882255", "#999933")
DENSITY = "#3d4754"

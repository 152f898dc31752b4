"""The many spellings of a unit."""

import unicodedata

# Each line is one unit, or units that are equal, in lower case and without spaces.
_SAME_UNIT = [
    "/min 1/min bpm beats/min beats/minute breaths/min breaths/minute insp/min permin perminute {beats}/min"
    " {breaths}/min {counts}/min",
    "mmhg mm[hg] torr millimetermercurycolumn",
    "cmh2o cm[h2o]",
    "°c c cel degc deg.c celsius degreecelsius degreescelsius",
    "°f f [degf] degf deg.f fahrenheit degreefahrenheit degreesfahrenheit",
    "% percent pct",
    "points point score {score} [ph] ph phunits unit units ratio {ratio} inr {inr} 1",  # plain numbers
    "kg kgs kilogram kilograms",
    "lb lbs [lb_av] [lb_us] pound pounds",
    "oz [oz_av] ounce ounces",
    "cm centimeter centimetre",
    "in inch inches [in_i] [in_us]",
    "ml cc milliliter millilitre",
    "mmol/l mm millimoleperliter",
    "meq/l 10*-3.eq/l milliequivalentperliter",
    "umol/l micromol/l mcmol/l micromoleperliter",
    "mg/dl mg% mg/100ml milligramperdeciliter",
    "g/dl gm/dl g% gramperdeciliter",
    "mg/l ug/ml",
    "u/l iu/l [u]/l [iu]/l unit/l units/l",
    "ng/ml ug/l mcg/l",
    "ng/l pg/ml",
    "10^9/l 10*9/l 10e9/l 109/l 10^3/ul 10*3/ul 10e3/ul 103/ul 10^3/mm3 10*3/mm3 k/ul k/mcl k/mm3 k/cumm /nl cells/nl"
    " thousand/ul thou/ul",
    "/ul cells/ul /mm3 cells/mm3 /cumm",
    "s sec secs second seconds",
]
_FIRST_SPELLING = {spelling: line.split()[0] for line in _SAME_UNIT for spelling in line.split()}
_NO_UNIT = ("", "unk", "unknown", "none", "nomatchingconcept")


def plain_unit(unit: str | None) -> str:
    """One spelling for a unit: `µmol/L` and `umol/l` give the same. Empty where the text names no unit."""
    text = (unit or "").replace("º", "°")  # keyboards without the degree sign have this look-alike
    text = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    text = text.replace("\N{GREEK SMALL LETTER MU}", "u")
    if text.startswith(("x10", "×10")):
        text = text[1:]
    return "" if text in _NO_UNIT else _FIRST_SPELLING.get(text, text)

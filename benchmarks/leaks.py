"""How many leaks `init` closes on real panels and series, and how many false alarms it raises on ordinary tables.

Further R packages: apt-get install r-cran-aer r-cran-geepack r-cran-lme4 r-cran-mlmrev r-cran-nlme r-cran-plm

    python -m benchmarks.leaks [--shuffled]
"""

import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pandas as pd

import dlx
from dlx.config.loading import load_config

from .common import DATA, print_table
from .real_tables import from_r

# A file or an R table, its target (-1 is the last column), and the columns by which it is right to split it.
# They are model-labelled.
PANELS_AND_SERIES = """
panels/wages.csv.gz lwage nr; panels/parkinsons.csv.gz total_UPDRS subject#; panels/texas_housing.csv.gz median year
series/bikes.csv.gz users date_time; series/drugs.csv.gz x fecha; series/tourism.csv.gz Trips date_time
plm/Cigar sales state,year; plm/EmplUK emp firm; plm/Grunfeld inv firm,year; plm/RiceFarms goutput id
AER/Fatalities fatal state; AER/PSID7682 wage id; AER/TeachingRatings eval prof; geepack/dietox Weight Pig
geepack/ohio resp id; lme4/sleepstudy Reaction Subject; lme4/grouseticks TICKS BROOD,LOCATION
mlmRev/egsingle math childid; nlme/Milk protein Cow; nlme/BodyWeight weight Rat; survival/pbcseq bili id
series/transport.csv.gz -1 date; series/home_sales.csv.gz sales month; series/page_visits.csv.gz visits date
modeldata/drinks S4248SM144NCEN date; plm/Crime crmrte county; plm/Gasoline lgaspcar country,year
plm/LaborSupply lnwg id; plm/Produc unemp state,year; plm/Snmesp y firm; plm/SumHes gdp country,year
AER/Guns violent state,year; AER/Municipalities expenditures municipality; AER/USAirlines cost firm,year
geepack/sitka89 size tree; geepack/koch y id; geepack/muscatine obese id; lme4/VerbAgg r2 id
mlmRev/Oxboys height Subject; mlmRev/star math id; nlme/Orthodont distance Subject; nlme/Soybean weight Plot
nlme/Dialyzer rate Subject; nlme/Pixel pixel Dog; survival/colon status id; survival/retinopathy status id
mlbench/Vowel V2 V1
"""
ORDINARY = """
adult.csv.gz income; letter.csv.gz lettr; spambase.csv.gz spam; shuttle.csv.gz Class; penguins.csv species
california_housing.csv.gz median_house_value; bank-additional.csv.gz y; employee_salaries.csv.gz current_annual_salary
concrete.csv -1; targets/energy.csv.gz -1; modeldata/ames Sale_Price; modeldata/attrition Attrition
modeldata/hpc_data class; modeldata/Sacramento price; modeldata/car_prices Price; mlbench/BostonHousing2 cmedv
mlbench/Soybean Class; kernlab/ticdata CARAVAN; AER/CPS1988 wage; AER/CASchools math; AER/CollegeDistance education
AER/Journals subs; survival/flchain death; targets/jura.csv.gz -1; targets/emotions.csv.gz -1
modeldata/credit_data Status; modeldata/mlc_churn churn; modeldata/stackoverflow Salary; modeldata/wa_churn churn
modeldata/lending_club Class; modeldata/biomass HHV; modeldata/cells class; modeldata/scat Species
mlbench/Satellite classes; mlbench/Vehicle Class; mlbench/Servo Class; mlbench/PimaIndiansDiabetes2 diabetes
mlbench/BreastCancer Class; mlbench/Glass Type; kernlab/income HOME.TYPE; kernlab/musk Class; AER/Affairs affairs
AER/CreditCard card; AER/DoctorVisits visits; AER/HMDA deny; AER/HousePrices price; AER/NMES1988 visits
AER/PSID1976 hours; AER/Parade2005 earnings; AER/GSOEP9402 school; AER/ResumeNames call; survival/rotterdam death
survival/nafld1 status; survival/mgus2 death
"""


def table_of(source: str) -> pd.DataFrame:
    if ".csv" not in source:
        return from_r(*source.split("/"))
    return pd.read_csv(DATA / source, sep=";" if "bank" in source else ",")


def outcome(line: str, shuffled: bool, folder: Path) -> list[str]:
    source, target, *right = line.split()
    table = table_of(source)
    target = table.columns[-1] if target == "-1" else target
    (table.sample(frac=1, random_state=0) if shuffled else table).to_csv(folder / "t.csv", index=False)
    started = time.perf_counter()
    written = dlx.init(folder / "t.csv", target, folder / "t.yaml", force=True)
    seconds, split = time.perf_counter() - started, load_config(written).split
    chosen = split.group or next(iter(split.time_columns), "")
    doubts = any(warning.startswith("Kept the random split") for warning in written.warnings)
    if not right:
        verdict = "false alarm" if chosen else "random, with both figures" if doubts else "random"
    elif chosen:
        verdict = "closed" if chosen in right[0].split(",") else "split by another column"
    else:
        verdict = "left open, with both figures" if doubts else "missed"
    return [source, f"{len(table):,}", chosen, verdict, f"{seconds:.2f}"]


def main() -> None:
    lines = [line for line in re.split("[;\n]", PANELS_AND_SERIES + ORDINARY) if line]
    with tempfile.TemporaryDirectory() as folder:
        rows = [outcome(line, "--shuffled" in sys.argv, Path(folder)) for line in lines]
    print_table(["Table", "Rows", "Split by", "Outcome", "Seconds"], rows)
    print(dict(Counter(row[3] for row in rows)))


if __name__ == "__main__":
    main()

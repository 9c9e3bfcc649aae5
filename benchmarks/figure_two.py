"""Figure 2 of the ABC-RL paper on rays: baseline, Const, ABC-RL and AB-CPO, 3 seeds of 1M steps.

    python benchmarks/figure_two.py [--stock]

As in the paper, V_th is 0.8 of the baseline's score and α is 1. The paper gives no W or h, so
they are those of its authors' released code. --stock then compares `method: none` with stock ppo.
"""

import argparse
from pathlib import Path

from abcrl.sweeps.sweep import run_sweep

BASE = Path(__file__).parents[1] / "trainer_configs" / "banana.yaml"
BASELINE = {"human_like.method": "none"}


def run_variants(variants, output_directory):
    config = {"base": BASE, "envs": ["abcrl:banana"], "areas": 8, "episodes": 256}
    config["settings"] = {"hyperparameters.lambd": 0.95}  # ML-Agents' own, as in the paper
    return run_sweep(
        config | {"variants": variants, "baseline": "Baseline"}, output_directory, log=print
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--stock", action="store_true")
    parser.add_argument("--output", type=Path, default=Path("results/figure_two"))
    options = parser.parse_args()

    variants = {"Baseline": BASELINE}
    V_th = round(0.8 * run_variants(variants, options.output).rows[0].metrics["score"].mean, 1)
    if options.stock:
        variants["stock ppo"] = {"trainer_type": "ppo"}
    else:
        variants["Const"] = {"human_like": {"method": "constant", "W": 1}}
        variants["ABC-RL"] = {"human_like": {"W": 0.1, "h": 10, "V_th": V_th}}
        multiplier = {"mu": 0.05, "lambda_0": 5, "delta": 5}
        variants["AB-CPO"] = {"human_like": {"method": "ab_cpo", "V_th": V_th, **multiplier}}
    print(f"\nV_th = {V_th}\n\n{run_variants(variants, options.output).markdown()}")


if __name__ == "__main__":
    main()

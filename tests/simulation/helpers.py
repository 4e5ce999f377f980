from menagerie_scale.options import takes_options
from menagerie_scale.tools.simulate.options import SimulationOptions
from menagerie_scale.tools.simulate.population import Population
from menagerie_scale.tools.simulate.tables import score_rows, truth_rows


@takes_options(SimulationOptions)
def simulate_in_memory(**options):
    """Return the scores and the truth that `simulate` would write, if they fit in memory."""
    chosen = SimulationOptions.with_preset(options)
    population = Population(chosen)
    scores = score_rows(population, range(chosen.total_rows))
    return scores, truth_rows(population, range(chosen.subjects))

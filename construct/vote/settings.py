"""Every tuned number of vote growth. `benchmarks/ablation.py` measures what each technique is worth."""

from typing import NamedTuple


class Settings(NamedTuple):
    """The defaults were chosen on rows cut from the training tables of 18 data sets, and suit no one in particular.

    It is a named tuple so that kernels can read it.
    """

    # Input bits
    label_cuts: bool = True
    """Whether the labels choose the cuts. Otherwise each column's cuts spread its rows evenly."""
    bits_a_column: float = 2.0
    """The candidate bits for each column, on average, rounded up in all to a multiple of 512."""
    most_bits: int = 1536
    """The most candidate bits. The time of a search grows with them, and more brought nothing."""
    evenness: float = 0.008
    """The merit of a cut for merely halving its rows, which finds columns that matter only together with others."""
    discount_a_bit: float = 0.96
    """The factor on a cut's merit for each port bit that its comparator reads."""
    discount_a_lut: float = 0.8
    """The same for each LUT that it takes."""

    # Noise
    noise_level: float = 1.0
    """Scales all the noise below."""
    capacity: float = 2.5
    """A network with fewer LUTs than its mistakes divided by this has little room to overfit, and gets less noise."""
    most_rows_for_noise: int = 300_000
    """A longer table has too little to gain from noise."""
    full_noise_rows: int = 200
    """A shorter table gets less noise in proportion, as a row's neighbours there are hardly nearer than any others."""
    plain_share: float = 0.1
    """The share of rows that get none."""
    neighbours: int = 12
    """The near rows of each row that its noise is made from."""
    swap_share: float = 0.4
    """The share of a row's cells that come from a neighbour."""
    shift_share: float = 0.4
    """The share of the difference between two neighbours that is added to a row."""
    warp_shift: float = 0.5
    """The standard deviation of an image's shift, in pixels for a side of 28."""
    warp_linear: float = 0.06
    """The standard deviation of each entry of the linear part of an image's warp."""
    margin: float = 0.3
    """The points of score by which a noisy row's class is handicapped, as a share of the square root of the votes in
    two scores, which is how the spread of a lead grows when each vote is a little unreliable.
    """
    least_spread: float = 2.5
    """This is first taken off that root, as two scores of about six votes in all have none to spare for a margin."""

    # Trials
    most_folds: int = 6
    """Of the six parts of the rows, the most that are held out in turn."""
    trial_rounds: int = 4
    """The rounds in which a trial grows from one size to the next."""
    trial_rows: float = 0.5
    """The size of a trial's minibatches, beside those of the anneal."""
    area_price: float = 0.0015
    """Without a budget, the Brier score that a network must save for each unit of the square root of its LUTs. So
    twice the area must buy about 0.4 points of accuracy at 100 LUTs, and 1.3 at 1,000.
    """
    knee_slack: float = 0.5
    """The standard errors by which a smaller size may trail the knee and still be chosen."""
    short_table: int = 2000
    """With fewer rows than this, units of two inputs are tried too and of three, as wide ones overfit."""

    # Rounds
    rounds: int = 80
    """The rounds of the anneal at an effort of 1. Many classes get up to twice as many."""
    visits: float = 2.0
    """The searches in a round for each LUT of a small network. A large one gets fewer for each."""
    batch_rows: int = 12_000
    """The rows in a minibatch for a network of 600 LUTs. Others get from half to twice as many."""
    trigger_rows: int = 2
    """The factor on that for a trigger, whose weights leave fewer rows that count."""
    first_rows: float = 0.7
    last_rows: float = 2.5
    """The factors on a minibatch at the start and at the end of the anneal, where sampling error matters most."""
    shard_factor: float = 7.0
    """The rows from which a minibatch is sampled, for each of its rows."""
    rounds_a_shard: float = 14.0
    """How many rounds use the same noisy rows."""
    temperature: float = 3.0
    """At the start of the anneal, the typical rise in the objective, in LUTs, that is accepted."""
    z_score: float = 1.5
    """The standard errors by which a unit's new inputs must beat its old ones on noisy rows, at the end of the anneal.
    It starts at half that. Without it, a large network spends each round on the chance patterns of its minibatch.
    """
    robustness: float = 0.8
    """Scales how far the loss gives up on hopeless rows, by the end of the anneal. A network that is too small for
    its classes gains by answering some of them well, where cross-entropy would have it answer all of them vaguely.
    """
    whole_biases_from: float = 0.8
    """The share of the anneal after which biases are whole numbers."""
    largest_scale: float = 3.5
    """The most logits for each point of score. Sharper probabilities make the loss too rugged to search."""

    # Prices
    least_price: float = 0.1
    """A LUT that saves less loss than this over the whole table is not worth having under any budget."""
    price_gain: float = 0.3
    """How strongly the price of a LUT is corrected after each round for an area above or below its goal."""
    comparator_cost: float = 1.1
    """What is charged for each LUT of a comparator."""
    weight_cost: float = 1.3
    """Scales what is charged for widening a score."""
    fewest_points: float = 1.35
    most_points: float = 2.3
    """With more than two classes, scores get just enough bits for so many points a vote: the first for a class of
    5 votes and the second from 20, where a further bit is a smaller share of the area.
    """

    # Changes
    new_unit_share: float = 0.2
    """The share of searches that are for new units, in a network of its full size."""
    new_votes_share: float = 0.8
    """The units whose votes are reconsidered, for each search."""
    classes_a_visit: float = 4.0
    """The classes, besides its own, in which a unit then tries a vote."""
    random_start_share: float = 0.5
    """The share of new units that start from a random input, which finds inputs that tell nothing alone."""
    bias_move_share: float = 0.3
    bias_move: float = 0.3
    """The share of searches on an old unit that also move the biases, and by how much of the unit's votes at most."""
    swaps: int = 8
    """The most inputs that one search reconsiders."""
    draws: int = 1500
    """The rows that are drawn to shortlist one of 512 bits, in a minibatch of `batch_rows`. More bits get fewer."""
    distance_cost: float = 5.5
    """The LUTs that a search charges for a pixel a whole side away from the centre of a unit's others. The charge goes
    as the square of the distance. Among a thousand far pixels, one always fits a minibatch by chance.
    """
    group: int = 32
    """The most changes that are drafted side by side, from one state of the network."""


IMAGE_SETTINGS = Settings(rounds=160, batch_rows=24_000, rounds_a_shard=5, swaps=3, random_start_share=0.9)
"""Fresh warps never run out, so images gain from more rounds and more rows, and are spared deep searches to pay for
them. A random first input also gives a new unit its place in the image.
"""

"""The options of each method. docs/option_tables.py writes this file."""

# fmt: off
import dataclasses
from collections.abc import Sequence
from typing import Literal

from ._model import Model, Path


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class TreeOptions:
    """
    criterion: The score of a split: Gini impurity (the default), entropy or chi-square.
    max_depth: The maximum depth of the tree; by default no limit.
    min_leaf: The minimum number of rows in a leaf.
    category_split: Whether a categorical split is into two subsets, or has one branch per category.
    prune: Whether to prune subtrees that neither lower the expected error nor change the probabilities significantly.
    confidence: The confidence level of the pruning, up to 0.5; a lower one prunes more.
    shape: The hybrid policy's process grid, as rows x features; by default the cost model's choice.
    memory_limit: The extra bytes of memory that a rank may use before it spills to scratch files; by default no limit.
    scratch: The folder of the scratch files under a `memory_limit`; by default TMPDIR.
    novelty: Keep in the model where the training rows lay, to tell how novel a row is.
    table: Whether each rank holds the whole table of the job, or its part.
    """

    criterion: Literal["gini", "entropy", "chi_square"] = "gini"
    max_depth: int | None = None
    min_leaf: int = 1
    category_split: Literal["subset", "multiway"] = "subset"
    prune: Literal["error_based", "none"] = "error_based"
    confidence: float = 0.05
    shape: tuple[int, int] | None = None
    memory_limit: int | None = None
    scratch: Path | None = None
    novelty: bool = False
    table: Literal["replicated", "distributed"] | None = None


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class ForestOptions:
    """
    trees: The number of trees.
    max_depth: The maximum depth of a tree; by default no limit.
    min_leaf: The minimum number of rows in a leaf, counted by their weights and as often as they are drawn.
    feature_fraction: The fraction of the features that a split may choose from; by default their number's square root for classes, and half for real targets.
    seed: The seed of the draws of rows and features.
    shape: The hybrid policy's process grid, as rows x trees; by default the cost model's choice.
    novelty: Keep in the model where the training rows lay, to tell how novel a row is.
    """

    trees: int = 100
    max_depth: int | None = None
    min_leaf: int = 1
    feature_fraction: float | None = None
    seed: int = 1
    shape: tuple[int, int] | None = None
    novelty: bool = False


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class BoostingOptions:
    """
    trees: The number of rounds, each of which adds a tree for each target, or for each of over two classes; by default chosen on held-out rows, up to 3,000.
    max_depth: The maximum depth of a tree.
    rate: The learning rate, by which each tree's values are multiplied.
    max_leaves: The maximum number of leaves of a tree; by default no limit.
    min_leaf: The minimum number of rows in a leaf, as estimated from their share of the Hessian; by default 10, or a tenth of the rows if that is less.
    l2: The L2 penalty on the leaves' values, which is added to their Hessian.
    row_fraction: The fraction of the rows that a round is grown on.
    feature_fraction: The fraction of the features that a tree may choose from.
    loss: The loss; by default squared for real targets, logistic for two classes and softmax for more.
    quantile: The quantile to predict, such as 0.9; setting it selects the quantile loss.
    validation: The fraction of rows held out to pick the best round; by default 0 if `trees` is set, and otherwise chosen by the number of rows.
    patience: Stop after this many rounds without a lower validation loss.
    seed: The seed of the bins, the samples and the validation split.
    shape: The hybrid policy's process grid, as rows x outputs; by default the cost model's choice.
    start: Boosted trees to add to; they keep their loss.
    checkpoint: A file in which the state is saved between rounds.
    resume: Go on from the `checkpoint`, if it exists.
    novelty: Keep in the model where the training rows lay, to tell how novel a row is.
    """

    trees: int | None = None
    max_depth: int = 6
    rate: float = 0.1
    max_leaves: int | None = None
    min_leaf: int | None = None
    l2: float = 0.1
    row_fraction: float = 0.7
    feature_fraction: float = 0.7
    loss: Literal["squared", "absolute", "quantile", "logistic", "softmax"] | None = None
    quantile: float | None = None
    validation: float | None = None
    patience: int = 30
    seed: int = 1
    shape: tuple[int, int] | None = None
    start: Model | Path | None = None
    checkpoint: Path | None = None
    resume: bool = False
    novelty: bool = False


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class BpOptions:
    """
    hidden: The width of each hidden layer; there may be none.
    activation: The activation of the hidden layers: any but softmax.
    output_activation: The activation of the last layer; by default softmax for classes, and linear for real targets.
    loss: The loss; by default cross-entropy for a softmax output or a sigmoid classifier, and otherwise half the squared error.
    optimizer: The rule that updates the weights.
    epochs: The number of passes over the rows; by default 30, but up to 1,000 for small data and down to 3 for many millions of rows.
    batch: The batch size over all ranks, where 1 is online and 0 is full batch; by default 128; less below 2,048 rows, and above 65,536 growing as the rows to the power 2/3.
    rate: The initial learning rate, for a batch's mean gradient; by default chosen from the layer widths and the batch size.
    schedule: Whether the learning rate falls linearly to 0 or stays constant.
    momentum: SGD's momentum, or Adam's beta1.
    weight_decay: Each step shrinks the weights and biases by this times the learning rate.
    penalty: The L2 penalty: the mean loss gains this times half the sum of the squared weights; by default chosen from the data, or 0 if `epochs` is set.
    standardize: Standardise the features and the real targets.
    validation: The fraction of rows held out to pick the best epoch; by default 0.1 if there are at least 1,000 rows and neither `epochs` nor `start` is set, otherwise 0.
    patience: If `validation` is set, stop after this many epochs without a lower validation loss.
    precision: The floating-point type of training and of prediction.
    seed: The seed of the initial weights, the batches and the validation split.
    shape: The process grid of the hybrid policy, as sample parts x neuron parts; by default chosen by the planner.
    start: A network to continue training; it keeps its layers and loss.
    keep_state: Keep the optimiser's state in the model, for training to continue from it as `start`.
    checkpoint: The file to which the training state is saved during the run.
    resume: Resume from the `checkpoint`, if that file exists.
    input_scale: The scale of the numeric features, one for all or one for each; by default linear.
    target_scale: The scale on which the real targets are fitted, one for all or one for each; by default linear.
    novelty: Keep in the model where the training rows lay, to tell how novel a row is; by default only for real targets.
    """

    hidden: Sequence[int] = (128, 64)
    activation: Literal["sigmoid", "tanh", "relu", "linear", "softmax", "gelu", "silu"] = "relu"
    output_activation: Literal["sigmoid", "tanh", "relu", "linear", "softmax", "gelu", "silu"] | None = None
    loss: Literal["squared_error", "cross_entropy"] | None = None
    optimizer: Literal["adam", "sgd"] = "adam"
    epochs: int | None = None
    batch: int | None = None
    rate: float | None = None
    schedule: Literal["linear", "constant"] = "linear"
    momentum: float = 0.9
    weight_decay: float = 0
    penalty: float | None = None
    standardize: bool = True
    validation: float | None = None
    patience: int = 10
    precision: Literal["float32", "float64"] = "float32"
    seed: int = 1
    shape: tuple[int, int] | None = None
    start: Model | Path | None = None
    keep_state: bool = False
    checkpoint: Path | None = None
    resume: bool = False
    input_scale: str | Sequence[str] | None = None
    target_scale: str | Sequence[str] | None = None
    novelty: bool | None = None


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class SvmOptions:
    """
    loss: The loss function: squared hinge or hinge.
    c: The inverse regularisation strength C for all rows, as in liblinear.
    rescale: The factor on `c` in a subsample of n of N rows: 1, sqrt(N / n), or N / n.
    subsample_size: The number of rows in a subsample; rare classes are oversampled.
    subsamples: The number of subsamples to average; by default 20, or up to 1,000 with 2% of the rows, and up to 200 until sampling noise is below 0.5% of the loss.
    refine: Whether to refine the average to the exact solution on all rows; by default only if the average may be poor.
    standardize: Standardise raw features, and those with a large offset or a tiny spread.
    seed: The random seed of the subsamples.
    novelty: Keep in the model where the training rows lay, to tell how novel a row is.
    """

    loss: Literal["squared_hinge", "hinge", "logistic"] = "squared_hinge"
    c: float = 1
    rescale: Literal["none", "square_root", "full"] = "square_root"
    subsample_size: int = 5000
    subsamples: int | None = None
    refine: Literal["auto", "on", "off"] = "auto"
    standardize: bool = True
    seed: int = 1
    novelty: bool = False


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class SgdOptions:
    """
    loss: The loss function: logistic or hinge.
    c: The inverse regularisation strength C, as in liblinear.
    sync: How the workers synchronise their weights.
    batch: The mini-batch size: in total if `sync` is bulk, and else per worker; by default 32, and if bulk at least 1/2,048 of the rows.
    epochs: The number of epochs; by default as many as it takes to converge.
    rate: The initial learning rate, which decays linearly to 0; by default the inverse of a mini-batch's estimated curvature.
    period: The steps between averaging, if `sync` is periodic.
    staleness: The most steps that a worker may run ahead of another, if `sync` is stale.
    standardize: Standardise raw features, and those with a large offset or a tiny spread.
    seed: The random seed for shuffling the rows.
    checkpoint: The file to which training checkpoints are written.
    resume: Resume from the `checkpoint`, if that file exists.
    novelty: Keep in the model where the training rows lay, to tell how novel a row is.
    """

    loss: Literal["squared_hinge", "hinge", "logistic"] = "logistic"
    c: float = 1
    sync: Literal["bulk", "periodic", "final", "stale"] = "bulk"
    batch: int | None = None
    epochs: int | None = None
    rate: float | None = None
    period: int = 16
    staleness: int = 4
    standardize: bool = True
    seed: int = 1
    checkpoint: Path | None = None
    resume: bool = False
    novelty: bool = False


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class ClusterOptions:
    """
    threshold: The density on the unit cube that points and the midpoints of edges must exceed; by default each cluster is found at its own density.
    significance: How far a valley must stand out from sampling noise to part two clusters; a lower one splits more.
    level: The level of the sparse grid; by default up to 10, with at most 50,000 grid points.
    lambda_: The regularisation strength of the density: higher is smoother; by default chosen from the `level`.
    neighbours: The k of the k-nearest-neighbour graph; by default 12, fewer for under 144 points, and up to 80 for data along lines.
    min_size: The minimum number of rows in a cluster; by default 12, or with a `threshold` max(12, min(0.1% of the rows, 5% of the largest cluster)).
    tolerance: The relative residual at which conjugate gradients stop.
    max_iterations: The iteration limit of conjugate gradients.
    bounds: The values that map to 0 and 1 of the unit cube, for all columns or for each; by default just around the data.
    periodic: The length of a periodic box, for all columns or for each, with 0 for an open one; by default none.
    standardize: Scale each column to unit variance for distances.
    table: Whether each rank holds the whole table of the job, or its part.
    """

    threshold: float | None = None
    significance: float = 3
    level: int | None = None
    lambda_: float | None = None
    neighbours: int | None = None
    min_size: int | None = None
    tolerance: float = 1e-3
    max_iterations: int = 2000
    bounds: Sequence[tuple[float, float]] | None = None
    periodic: float | Sequence[float] | None = None
    standardize: bool = False
    table: Literal["replicated", "distributed"] | None = None


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class DbscanOptions:
    """
    radius: The distance up to which points are neighbours, or the linking length; it must be set.
    min_points: The neighbours that make a core point, itself included; 1 is friends-of-friends.
    min_size: The minimum number of rows in a group.
    periodic: The length of a periodic box, for all columns or for each, with 0 for an open one; by default none.
    table: Whether each rank holds the whole table of the job, or its part.
    """

    radius: float | None = None
    min_points: int = 5
    min_size: int = 1
    periodic: float | Sequence[float] | None = None
    table: Literal["replicated", "distributed"] | None = None


@dataclasses.dataclass(kw_only=True, eq=False, repr=False)
class SomOptions:
    """
    map: The rows and columns of the map; by default about 5 sqrt(samples) units, up to 10,000.
    grid: How the units are arranged.
    toroidal: Join opposite edges of the map.
    neighbourhood: The neighbourhood function around the best matching unit: a Gaussian, or constant within the radius (bubble).
    mode: Whether the units are updated once per epoch (batch) or after each row (online).
    epochs: The number of passes over the rows; by default 20, or in online mode enough for 100 steps per unit.
    radius: The initial neighbourhood radius (a Gaussian's standard deviation); by default a quarter of the map's longer side, or half for a bubble.
    final_radius: The final neighbourhood radius; by default 0.5, or 1 for a bubble, and more if units outnumber rows.
    rate: The initial learning rate of online training.
    final_rate: The final learning rate of online training.
    cooling: How the radius and the learning rate decay.
    start: Whether the units start on the plane of the two principal components, or at random rows.
    standardize: Divide each column by its standard deviation; by default only if the columns are plainly in different units.
    seed: The seed of the random initial units, and of the row order in online mode.
    shape: The process grid of the hybrid policy, as sample parts x unit parts; by default chosen by the planner.
    assignment: How the ranks divide the units: in blocks, or skewed so that neighbours are on different ranks.
    checkpoint: The file to which the training state is saved during the run.
    resume: Resume from the `checkpoint`, if that file exists.
    """

    map: tuple[int, int] | None = None
    grid: Literal["rectangular", "hexagonal"] = "rectangular"
    toroidal: bool = False
    neighbourhood: Literal["gaussian", "bubble"] = "gaussian"
    mode: Literal["batch", "online"] = "batch"
    epochs: int | None = None
    radius: float | None = None
    final_radius: float | None = None
    rate: float = 0.5
    final_rate: float = 0.02
    cooling: Literal["exponential", "linear"] = "exponential"
    start: Literal["components", "samples"] = "components"
    standardize: bool | None = None
    seed: int = 1
    shape: tuple[int, int] | None = None
    assignment: Literal["block", "skewed"] = "skewed"
    checkpoint: Path | None = None
    resume: bool = False

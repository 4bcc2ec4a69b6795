"""The Adam optimizer (Kingma and Ba 2015), with no bias correction of the gradient mean."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from analytics.core.arrays import FloatArray


@dataclass(kw_only=True)
class Adam:
    """`beta1` and `beta2` are the decay rates of the gradient's mean and mean square.

    `bias_correction` removes the zero initialization from the mean square. "rescale" divides it by
    `1 - beta2**step`; "running_mean" uses an unweighted mean for the first `1 / (1 - beta2)` steps.
    """

    beta1: float
    beta2: float
    epsilon: float
    bias_correction: Literal["rescale", "running_mean"]
    step_count: int = field(default=0, init=False)
    gradient_mean: FloatArray | float = field(default=0.0, init=False)
    gradient_square_mean: FloatArray | float = field(default=0.0, init=False)

    def compute_update(self, gradient: FloatArray, learning_rate: float) -> FloatArray:
        """Return the next update, in the dtype of `gradient`. Subtract it to minimize."""
        self.step_count += 1
        if self.bias_correction == "rescale":
            square_weight, divisor = 1 - self.beta2, 1 - self.beta2**self.step_count
        else:
            square_weight, divisor = max(1 - self.beta2, 1 / self.step_count), 1
        self.gradient_mean += (1 - self.beta1) * (gradient - self.gradient_mean)
        self.gradient_square_mean += square_weight * (gradient**2 - self.gradient_square_mean)
        scale = np.sqrt(self.gradient_square_mean / divisor) + self.epsilon
        return np.asarray(learning_rate * self.gradient_mean / scale)

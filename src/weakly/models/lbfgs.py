"""Preconditioned L-BFGS for smooth convex costs.

SciPy's takes no preconditioner, and on wide data its bookkeeping costs more than the gradient.
"""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from weakly.errors import warn

MEMORY = 10
Cost = Callable[[NDArray], tuple[float, NDArray]]  # a point's value and gradient
Solve = Callable[[NDArray], NDArray]  # multiplies by a guess at the inverse Hessian


def minimise(
    cost: Cost, start: NDArray, solve: Solve, tol: float, max_iter: int
) -> tuple[NDArray, int]:
    """The minimiser, and the number of calls to `cost`.

    Stops when √(g · solve(g)) ≤ `tol` for the gradient g, a test that no column's unit affects.
    """
    point, calls = start, 1
    value, gradient = cost(point)
    history: deque[tuple[NDArray, NDArray, float]] = deque(maxlen=MEMORY)
    solved, scale = solve(gradient), 1.0
    while np.vdot(gradient, solved) > tol**2:
        if calls >= max_iter:
            warn(f"The fit had not converged after {calls} passes. Raise max_iter or the penalty.")
            break
        step = _direction(gradient, history, solve, scale)
        while True:
            new_value, new_gradient = cost(point + step)
            calls += 1
            slope = np.vdot(gradient, step)
            if new_value <= value + 1e-4 * slope:
                break
            if not -slope > 1e-15 * abs(value):  # rounding hides any further gain
                return point, calls
            step *= 0.3
        change, new_solved = new_gradient - gradient, solve(new_gradient)
        if (curvature := float(np.vdot(step, change))) > 0:
            history.append((step, change, curvature))
            scale = curvature / float(np.vdot(change, new_solved - solved))
        point, value, gradient, solved = point + step, new_value, new_gradient, new_solved
    return point, calls


def _direction(
    gradient: NDArray, history: deque[tuple[NDArray, NDArray, float]], solve: Solve, scale: float
) -> NDArray:
    """The two-loop recursion: minus the gradient, times the inverse Hessian learnt so far."""
    direction, shares = -gradient, []
    for step, change, curvature in reversed(history):
        shares.append(np.vdot(step, direction) / curvature)
        direction -= shares[-1] * change
    direction = scale * solve(direction)
    for step, change, curvature in history:
        direction += (shares.pop() - np.vdot(change, direction) / curvature) * step
    return direction

"""Preconditioned L-BFGS for smooth convex costs.

SciPy's takes no preconditioner, and on wide data its bookkeeping costs more than the gradient.
"""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import get_blas_funcs

from weakly.base.errors import warn

MEMORY, HISTORY_BYTES = 10, 2**24  # steps remembered: fewer if they are large, but at least two
ROUGH_TOL, ROUGH_MEMORY = 1e-3, 3  # a rough fit ends before a longer history would save a pass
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
    most = MEMORY if tol < ROUGH_TOL else ROUGH_MEMORY
    memory = min(max(HISTORY_BYTES // max(start.nbytes, 1), 2), most)
    history: deque[tuple[NDArray, NDArray, float]] = deque(maxlen=memory)
    solved, scale = solve(gradient), 1.0
    while np.vdot(gradient, solved) > tol**2:
        if calls >= max_iter:
            warn(f"The fit had not converged after {calls} passes. Raise max_iter or the penalty.")
            break
        step = _direction(gradient, history, solve, scale)
        while True:
            new_point = point + step
            new_value, new_gradient = cost(new_point)
            calls += 1
            slope = float(np.vdot(gradient, step))
            if new_value <= value + 1e-4 * slope:
                break
            if not -slope > 4 * np.finfo(step.dtype).eps * abs(value):  # rounding hides any gain
                if np.vdot(new_gradient, solve(new_gradient)) < np.vdot(gradient, solved) / 2:
                    break  # but the gradient still shows one
                return point, calls
            step *= 0.3
        change = np.subtract(new_gradient, gradient, out=gradient)
        new_solved = solve(new_gradient)
        if (curvature := float(np.vdot(step, change))) > 0:
            history.append((step, change, curvature))
            scale = curvature / float(np.vdot(change, np.subtract(new_solved, solved, out=solved)))
        point, value, gradient, solved = new_point, new_value, new_gradient, new_solved
    return point, calls


def _direction(
    gradient: NDArray, history: deque[tuple[NDArray, NDArray, float]], solve: Solve, scale: float
) -> NDArray:
    """The two-loop recursion: minus the gradient, times the inverse Hessian learnt so far."""
    add = get_blas_funcs("axpy", [gradient])  # y += a·x in place: these arrays may be large
    direction, shares = -gradient, []
    for step, change, curvature in reversed(history):
        shares.append(np.vdot(step, direction) / curvature)
        add(change.ravel(), direction.ravel(), a=-shares[-1])
    direction = solve(direction)
    direction *= scale
    for step, change, curvature in history:
        share = shares.pop() - np.vdot(change, direction) / curvature
        add(step.ravel(), direction.ravel(), a=share)
    return direction

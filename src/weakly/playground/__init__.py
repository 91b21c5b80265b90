"""Lee and Liu's classifier on 60 points, in a browser."""

from weakly.playground.server import serve

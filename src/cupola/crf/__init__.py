"""The joint boundary CRF (the paper's Eq. 5) and its solver. Nothing here knows of images."""

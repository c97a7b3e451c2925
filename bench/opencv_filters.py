"""Runs OpenCV's OpenCL filters over noise, and prints a digest of the results."""

import hashlib
import sys

import cv2
import numpy as np


def main(rounds: int) -> None:
    if not cv2.ocl.useOpenCL():
        sys.exit("OpenCV found no OpenCL device")
    noise = np.random.default_rng(1)
    digest = hashlib.sha256()
    for _ in range(rounds):
        image = cv2.UMat(noise.integers(0, 256, (480, 640, 3), dtype=np.uint8))
        grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (5, 5), 1.5)
        edges = cv2.absdiff(grey, cv2.medianBlur(grey, 5))
        _, mask = cv2.threshold(edges, 4, 255, cv2.THRESH_BINARY)
        digest.update(cv2.resize(cv2.dilate(mask, None), (320, 240)).get().tobytes())
    print(digest.hexdigest())


if __name__ == "__main__":
    main(int(sys.argv[1]))

"""What all computation needs: compiled kernels, threads, progress and safe writing."""

option(CHUNKWISE_BLOSC2 "Read and write Blosc2" ON)

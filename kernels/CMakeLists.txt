# perfsheriff-kernels

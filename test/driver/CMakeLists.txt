foreach(name kernels importer exporter cluster)
  zest_kernel(driver_${name} ${name}.cl)
endforeach()

folder_library(workflow FOLDERS catch doctor doctor/cuda doctor/opencl triage USES report capture)

folder_library(report FOLDERS export export/cuda export/opencl page page/opencl text ticket
               USES minimizer $<$<BOOL:${WIN32}>:version>)

# The page's style and scripts, and the Python module that watches a second run, become string literals.
set(texts page.css base.js source.js memory.js list.js calls.js timeline.js minimization.js navigation.js)
list(TRANSFORM texts PREPEND page/script/)
embed_texts(report ${texts} export/cuda/watcher.py)

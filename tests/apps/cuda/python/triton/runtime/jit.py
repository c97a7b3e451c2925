import frameworks

JITFunction = frameworks.JITFunction

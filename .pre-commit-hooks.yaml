- id: torchleak
  name: torchleak
  description: Finds memory leaks in PyTorch code. Builds torchleak on first use, which needs a C++ compiler.
  entry: torchleak check --force-exclude
  language: python
  types_or: [python, jupyter, c, c++, cuda]
  # One process reads the project once, and has threads of its own.
  require_serial: true

- id: torchleak-system
  name: torchleak
  description: Finds memory leaks in PyTorch code, with the torchleak on PATH.
  entry: torchleak check --force-exclude
  language: system
  types_or: [python, jupyter, c, c++, cuda]
  require_serial: true

//! A stand-in CUDA driver that interprets PTX.

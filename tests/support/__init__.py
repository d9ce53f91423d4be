"""What tests share: real nodes, the sample world and outside programs."""

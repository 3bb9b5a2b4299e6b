"""The body-part detector: the NudeNet 320n network on OpenVINO."""

"""Classes of points as manifolds: how many of them can a readout tell apart?"""

package main

import (
	_ "k8s.io/kubectl/pkg/drain"
	_ "sigs.k8s.io/controller-runtime"
)

func main() {}

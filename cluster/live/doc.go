// Package live holds all that starts or talks to a real API server.
//
// [Envtest] is a back end on which a real kube-apiserver and etcd decide each
// write. The scheduler, the controllers, the kubelets and the clock stay
// simulated, so a run has the same trace digest as in memory, unless the memory
// back end has a rule wrong.
//
//	backend, err := live.Envtest(live.Options{Progress: os.Stderr})
//	...
//	c, err := cluster.New(kernel, cluster.Options{Backend: backend})
//
// A [Server] opens a simulated cluster to other programs, through a real API
// server and on the wall clock.
//
// No other library package imports this one, so a program that stays in memory
// does not link it.
package live

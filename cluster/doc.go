// Package cluster simulates a Kubernetes cluster on a [sim.Kernel]: the API
// server, the scheduler, the workload controllers, kubelets and volumes.
//
// Every write takes one path, whoever sends it: injected faults, admission
// webhooks, the [Backend]'s defaults, validation and admission, the store, the
// trace, watchers and observers. Code under test gets standard clients from
// [Cluster.Connect]; code that judges it reads [Cluster.View] and
// [Cluster.Observe], which copy nothing.
//
//	kernel := sim.New(sim.Options{Seed: 1})
//	defer kernel.Close()
//	c, err := cluster.New(kernel, cluster.Options{})
//	...
//	defer c.Close()
//	actor := kernel.NewActor("operator")
//	clients := c.Connect(actor)
//	actor.Go(func() { clients.Kubernetes.AppsV1().Deployments("shop").Create(...) })
//	err = kernel.Run(time.Hour)
package cluster

// Package kube is the vocabulary of the simulated cluster: its kinds, the
// requests that change it, and a read-only [View] of what it holds.
//
// Stored objects are immutable and shared. Whoever is handed one by this
// package may keep it for good, and must never change it.
//
//	for _, pod := range kube.Pods.List(view, "shop") { ... }
//	kube.Deployments.Watch(view, func(old, new *appsv1.Deployment) { ... })
package kube

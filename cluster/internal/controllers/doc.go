// Package controllers holds, in its folders, the cluster's counterparts of
// kube-controller-manager, and here the tests that run them together.
//
// Each controller is started by a function that a restart calls again, so all
// that it must not forget is in the API. It reads a view that may lag, acts only
// once that view shows its own earlier writes (control.Loop), and sets a timer
// only for a deadline or a retry.
package controllers

// Package openshift is OpenShift's way of updating: an [Updater] around the
// orchestrator, and [Pools] as its node strategy. It also stands in for the
// operators of a release, and for whatever a release uses without defining it.
package openshift

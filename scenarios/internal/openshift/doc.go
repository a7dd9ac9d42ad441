// Package openshift stands in for the parts of a cluster that upsim does not
// run: the operators of a release, the owners of guard pods, and whatever a
// release uses without defining it. All of it acts through the API.
package openshift

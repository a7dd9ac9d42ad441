// Package api declares the custom resources through which an update is asked
// for and followed. Each type has the fields that the orchestrator needs, under
// OpenShift's JSON names. The cluster stores them unstructured, so they are
// read and written with a dynamic client.
package api

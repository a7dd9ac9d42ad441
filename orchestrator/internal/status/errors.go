package status

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/upsim/upsim/sim"
)

var errorClasses = []struct {
	is           func(error) bool
	reason, hint string
}{
	{meta.IsNoMatchError, "ResourceTypeMissing", "the server does not know this kind"},
	{apierrors.IsNotFound, "ResourceNotFound", "something that it needs is missing"},
	{apierrors.IsAlreadyExists, "ResourceConflict", "someone else created it"},
	{apierrors.IsConflict, "ResourceConflict", "someone else is changing it"},
	{apierrors.IsInvalid, "ResourceInvalid", "the object is invalid"},
	{apierrors.IsForbidden, "ResourceForbidden", "the server forbids the change"},
	{apierrors.IsServiceUnavailable, "ClusterDown", "the server is down"},
	{apierrors.IsTimeout, "ClusterDown", "the server does not answer"},
	{apierrors.IsServerTimeout, "ClusterDown", "the server does not answer"},
	{apierrors.IsInternalError, "ClusterError", "the server has an internal error"},
	{apierrors.IsUnauthorized, "ClusterUnauthorized", "the server does not accept the credentials"},
	{apierrors.IsTooManyRequests, "ClusterOverloaded", "the server is overloaded"},
}

// TaskError is the problem of task n of total, counted from 1, that met an error.
func TaskError(key sim.Key, n, total int, err error) Problem {
	reason, cause := "Failed", err.Error()
	for _, class := range errorClasses {
		if class.is(err) {
			reason, cause = class.reason, class.hint+": "+cause
			break
		}
	}
	name := sim.Key{Namespace: key.Namespace, Name: key.Name}.String()
	return Problem{
		Reason:  "UpdatePayload" + reason,
		Subject: key.String(),
		Detail:  fmt.Sprintf("Could not update %s %q (%d of %d): %s", strings.ToLower(key.Kind), name, n, total, cause),
	}
}

package advice

import (
	"cmp"
	"strings"
)

// refusals are what to do when Helm or kubectl is refused, by what was said. The first that matches counts.
var refusals = []struct{ said, helm, kubectl string }{
	{said: "conflict with", helm: "Another manager owns that field, as an autoscaler does replicas. Leave it out of the manifest, or take it with --force-conflicts."},
	{said: "conflicts with", helm: "Other managers own those fields. Leave them out of the manifest, or take them with --force-conflicts."},
	{said: "cannot be imported", helm: "The object is not this release's. Check the release's name and namespace, or give the object Helm's label and annotations."},
	{said: "another operation", helm: "An interrupted command has left the release pending. Roll it back, and upgrade again."},
	{said: "current release manifest", helm: "The stored release uses an API that the cluster no longer serves. Upgrade the release before the cluster, or rewrite it with helm mapkubeapis."},
	{
		said:    "no matches for kind",
		helm:    "Use an API version that the cluster serves, or install the CustomResourceDefinition first: an upgrade never applies a chart's crds folder. If your cluster has the kind, give its dump with --cluster.",
		kubectl: "Use an API version that the cluster serves, or apply the CustomResourceDefinition in a command of its own first. If your cluster has the kind, give its dump with --cluster.",
	},
	{
		said:    "not declared in schema",
		helm:    "Correct the field's name. If it is new in a custom resource, apply the new CustomResourceDefinition first: an upgrade never applies a chart's crds folder.",
		kubectl: "Correct the field's name, or update the CustomResourceDefinition first.",
	},
	{said: "unknown field", helm: "Correct the field's name, or update the CustomResourceDefinition first."},
	{said: "storedVersions", helm: "Keep the old version in the definition until its objects have been stored anew, and it has been taken out of status.storedVersions."},
	{said: "conversion webhook", helm: "Bring up the conversion webhook's Service before the definition needs it."},
	{said: "metadata.annotations: Too long", helm: "Make the annotations smaller.", kubectl: "The last-applied annotation cannot hold so large an object: apply it server-side."},
}

// ForTool says what to do about a refusal that Helm or kubectl has met.
func ForTool(tool, refusal string) string {
	for _, r := range refusals {
		if !strings.Contains(refusal, r.said) {
			continue
		}
		if tool == "kubectl" {
			return cmp.Or(r.kubectl, r.helm)
		}
		return r.helm
	}
	if Immutable(refusal) {
		return "That field cannot change. Keep its old value, give the object a new name, or delete it first (with --cascade=orphan, its pods stay)."
	}
	return cmp.Or(ForWebhook(refusal), "Correct the manifest, or remove the cause of the refusal.")
}

package merge

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func imageStream(live, wanted *unstructured.Unstructured) {
	if local := lookUp(wanted.Object, "spec", "lookupPolicy", "local") == true; local != (lookUp(live.Object, "spec", "lookupPolicy", "local") == true) {
		put(live.Object, local, "spec", "lookupPolicy", "local")
	}
	tags, _ := lookUp(live.Object, "spec", "tags").([]any)
	wantedTags, _ := lookUp(wanted.Object, "spec", "tags").([]any)
	if len(wantedTags) == 0 {
		return
	}
	tags = slices.Clone(tags)
	for _, wantedTag := range wantedTags {
		i := slices.IndexFunc(tags, func(tag any) bool { return tagName(tag) == tagName(wantedTag) })
		if i < 0 {
			tags = append(tags, wantedTag)
			continue
		}
		tag := tree{}
		maps.Copy(tag, asTree(tags[i]))
		put(tag, asTree(wantedTag)["from"], "from")
		put(tag, asTree(wantedTag)["importPolicy"], "importPolicy")
		tags[i] = tag
	}
	put(live.Object, tags, "spec", "tags")
}

func tagName(tag any) string {
	name, _ := asTree(tag)["name"].(string)
	return name
}

func asTree(value any) tree {
	fields, _ := value.(tree)
	return fields
}

// constraintDefaults has the fields of SecurityContextConstraints that the
// operator always sends, and that their schema requires.
var constraintDefaults = tree{
	"allowHostDirVolumePlugin": false, "allowHostIPC": false, "allowHostNetwork": false, "allowHostPID": false,
	"allowHostPorts": false, "allowPrivilegedContainer": false, "readOnlyRootFilesystem": false,
	"allowPrivilegeEscalation": true,
	"allowedCapabilities":      nil, "defaultAddCapabilities": nil, "requiredDropCapabilities": nil,
	"priority": nil, "volumes": nil,
}

// optionalConstraints are the other fields that are cleared if omitted.
var optionalConstraints = []string{
	"allowedFlexVolumes", "allowedUnsafeSysctls", "defaultAllowPrivilegeEscalation", "forbiddenSysctls", "fsGroup",
	"groups", "runAsUser", "seLinuxContext", "seccompProfiles", "supplementalGroups", "users",
}

func defaultConstraints(constraints tree) {
	for key, value := range constraintDefaults { // any order
		if constraints[key] == nil {
			constraints[key] = value
		}
	}
}

func constraints(live, wanted *unstructured.Unstructured) {
	for _, key := range optionalConstraints {
		delete(live.Object, key)
	}
	for _, key := range body(wanted.Object) {
		live.Object[key] = wanted.Object[key]
	}
}

func defaultOperatorGroup(group tree) { putIfAbsent(group, "Default", "spec", "upgradeStrategy") }

func operatorGroup(live, wanted *unstructured.Unstructured) {
	live.Object["spec"] = wanted.Object["spec"]
}

// defaultOperator drops the status, which is what the gate expects and for the
// operator to write. The schema requires a spec, though it has no fields.
func defaultOperator(operator tree) {
	delete(operator, "status")
	putIfAbsent(operator, tree{}, "spec")
}

package memory

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (c *checker) volume(at *field.Path, volume *corev1.Volume, names *[]string) {
	c.label(at.Child("name"), volume.Name)
	c.unique(at.Child("name"), names, volume.Name)
	if volume.VolumeSource == tokenVolume { // nearly every pod has it
		return
	}
	c.forbid(choices(&volume.VolumeSource) > 1, at, "may not specify more than 1 volume type")
	switch {
	case volume.Secret != nil:
		c.keyedFiles(at.Child("secret"), "secretName", volume.Secret.SecretName, volume.Secret.Items)
		c.fileMode(at.Child("secret", "defaultMode"), volume.Secret.DefaultMode)
	case volume.ConfigMap != nil:
		c.keyedFiles(at.Child("configMap"), "name", volume.ConfigMap.Name, volume.ConfigMap.Items)
		c.fileMode(at.Child("configMap", "defaultMode"), volume.ConfigMap.DefaultMode)
	case volume.DownwardAPI != nil:
		c.downwardFiles(at.Child("downwardAPI"), volume.DownwardAPI.Items)
		c.fileMode(at.Child("downwardAPI", "defaultMode"), volume.DownwardAPI.DefaultMode)
	case volume.Projected != nil:
		for i := range volume.Projected.Sources {
			c.projection(at.Child("projected", "sources").Index(i), &volume.Projected.Sources[i])
		}
		c.fileMode(at.Child("projected", "defaultMode"), volume.Projected.DefaultMode)
	case volume.HostPath != nil:
		at, host := at.Child("hostPath"), volume.HostPath
		c.check(host.Path != "" && !climbs(host.Path), at.Child("path"), host.Path, "must not be empty or contain '..'")
		optionalOneOf(c, at, "type", host.Type, corev1.HostPathUnset, corev1.HostPathBlockDev, corev1.HostPathCharDev, corev1.HostPathDirectory,
			corev1.HostPathDirectoryOrCreate, corev1.HostPathFile, corev1.HostPathFileOrCreate, corev1.HostPathSocket)
	case volume.EmptyDir != nil && volume.EmptyDir.SizeLimit != nil:
		c.forbid(volume.EmptyDir.SizeLimit.Sign() < 0, at.Child("emptyDir", "sizeLimit"), "must not be negative")
	case volume.PersistentVolumeClaim != nil:
		c.require(volume.PersistentVolumeClaim.ClaimName != "", at.Child("persistentVolumeClaim", "claimName"))
	case volume.NFS != nil:
		c.require(volume.NFS.Server != "", at.Child("nfs", "server"))
		c.check(path.IsAbs(volume.NFS.Path), at.Child("nfs", "path"), volume.NFS.Path, "must be an absolute path")
	case volume.CSI != nil:
		c.reference(at.Child("csi", "driver"), strings.ToLower(volume.CSI.Driver))
	case volume.Ephemeral != nil:
		at, template := at.Child("ephemeral", "volumeClaimTemplate"), volume.Ephemeral.VolumeClaimTemplate
		if c.require(template != nil, at); template != nil {
			c.claimSpec(at.Child("spec"), &template.Spec)
		}
	}
}

func (c *checker) projection(at *field.Path, source *corev1.VolumeProjection) {
	c.forbid(choices(source) > 1, at, "may not specify more than 1 volume type per source")
	switch {
	case source.Secret != nil:
		c.keyedFiles(at.Child("secret"), "name", source.Secret.Name, source.Secret.Items)
	case source.ConfigMap != nil:
		c.keyedFiles(at.Child("configMap"), "name", source.ConfigMap.Name, source.ConfigMap.Items)
	case source.DownwardAPI != nil:
		c.downwardFiles(at.Child("downwardAPI"), source.DownwardAPI.Items)
	case source.ServiceAccountToken != nil:
		at, token := at.Child("serviceAccountToken"), source.ServiceAccountToken
		c.require(token.Path != "", at.Child("path"))
		c.check(*token.ExpirationSeconds >= 600, at.Child("expirationSeconds"), *token.ExpirationSeconds, "may not specify a duration less than 10 minutes")
	}
}

// keyedFiles checks files that come from a Secret or a ConfigMap.
func (c *checker) keyedFiles(at *field.Path, nameField, name string, files []corev1.KeyToPath) {
	c.require(name != "", at.Child(nameField))
	for i, file := range files {
		at := at.Child("items").Index(i)
		c.require(file.Key != "", at.Child("key"))
		c.relativePath(at.Child("path"), file.Path)
		c.fileMode(at.Child("mode"), file.Mode)
	}
}

func (c *checker) downwardFiles(at *field.Path, files []corev1.DownwardAPIVolumeFile) {
	for i, file := range files {
		at := at.Child("items").Index(i)
		c.relativePath(at.Child("path"), file.Path)
		c.fileMode(at.Child("mode"), file.Mode)
		switch {
		case (file.FieldRef == nil) == (file.ResourceFieldRef == nil):
			c.add(field.Required(at, "exactly one of fieldRef and resourceFieldRef is required"))
		case file.FieldRef != nil:
			c.fieldReference(at, file.FieldRef, "metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid")
		default:
			c.resourceReference(at, file.ResourceFieldRef)
		}
	}
}

func (c *checker) fileMode(at *field.Path, mode *int32) {
	if mode != nil && (*mode < 0 || *mode > 0o777) {
		c.add(field.Invalid(at, *mode, "must be a number between 0 and 0777 (octal), both inclusive"))
	}
}

func (c *checker) relativePath(at *field.Path, name string) {
	if name == "" || path.IsAbs(name) || climbs(name) {
		c.add(field.Invalid(at, name, "must be a relative path, and must not contain '..'"))
	}
}

func climbs(name string) bool {
	return strings.Contains(name, "..") && slices.Contains(strings.Split(name, "/"), "..")
}

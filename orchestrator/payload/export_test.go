package payload

import "io/fs"

// LoadFS is [Load] for a folder or file of fsys.
func LoadFS(fsys fs.FS, dir string, options Options) (*Release, error) {
	return tree{FS: fsys}.load(dir, options)
}

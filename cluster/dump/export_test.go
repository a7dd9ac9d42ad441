package dump

import "io/fs"

// ReadFS is [Read] for a file, folder or archive of fsys.
func ReadFS(fsys fs.FS, name string) (*Dump, error) {
	return read(name, func(w *walker) error {
		file, err := fsys.Open(name)
		if err != nil {
			return failed(name, err)
		}
		defer file.Close()
		return w.root(name, file, func() (fs.FS, error) { return fs.Sub(fsys, name) })
	})
}

package source

import "context"

// Watcher is a source that can also follow changes.
type Watcher interface {
	Source
	// Watch reports the selected objects and then every change to them, through
	// restarts of the server and expired watches. It returns when the context
	// ends, or when the user may not read the objects.
	Watch(ctx context.Context, query Query, observer Observer) error
}

// Observer is told what a watch finds, by one goroutine.
type Observer interface {
	// Changed gets an object's JSON. One that went while the watch was down has only its name and UID.
	Changed(content []byte, isGone bool)
	// Connected gets nil whenever the watch has caught up, and an error whenever it has been cut off.
	Connected(err error)
}

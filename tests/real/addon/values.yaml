image: sandbox/web:1

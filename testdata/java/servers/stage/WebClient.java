package stage;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;

class WebClient implements World.Client {
    @Override
    public void request(String path) throws IOException {
        try (InputStream body = URI.create("http://127.0.0.1:8080/" + path).toURL().openStream()) {
            while (body.read() >= 0) {}
        }
    }
}

# Start it with `docker compose up` in this folder.
services:
  serving:
    image: tensorflow/serving:2.20.0
    command: ["--model_config_file=/models/models.config", "--rest_api_timeout_in_ms=300000"]
    ports:
      # The server has no authentication, so only this machine may reach it.
      - "127.0.0.1:8500:8500"
      - "127.0.0.1:8501:8501"
    volumes:
      - ./:/models:ro

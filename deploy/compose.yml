# docker compose -f deploy/compose.yml up -d
services:
  frgd:
    build: ..
    image: frgd
    container_name: frgd
    restart: unless-stopped
    ports:
      - 127.0.0.1:50051:50051
    volumes:
      - frg-data:/data

volumes:
  frg-data:

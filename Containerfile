# See docs/postgresql.md. Add what your scripts need in an image built FROM this one.
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN python -m venv /opt/trueup \
    && /opt/trueup/bin/pip install --no-cache-dir --constraint constraints.txt \
        '.[aws,openstack,postgres,server,ssh]'

FROM python:3.11-slim
COPY --from=build /opt/trueup /opt/trueup
# A new volume takes the owner and the mode of the folder that it is mounted on.
RUN useradd --create-home --uid 1000 trueup \
    && install -d -o trueup -g trueup -m 700 /var/lib/trueup /srv/trueup
ENV PATH=/opt/trueup/bin:$PATH XDG_STATE_HOME=/var/lib
USER trueup
WORKDIR /home/trueup
EXPOSE 7480
ENTRYPOINT ["trueup"]
CMD ["worker"]

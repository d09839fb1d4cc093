          key_name: {get_param: ssh_key_name}
          zonal_volumes: {get_param: zonal_volumes}
          config_drive: {get_param: config_drive}
          wait_condition_timeout: {get_param: wait_condition_timeout}
          create_timeout: {get_param: create_timeout}
